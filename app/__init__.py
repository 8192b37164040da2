"""The web server, the command line and the jobs: one package per noun."""
