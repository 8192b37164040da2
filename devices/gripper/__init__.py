"""The Robotiq 2F-85 gripper, over Modbus RTU."""
