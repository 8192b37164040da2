"""The process beside a rig: it takes orders from the server and sends trials back."""
