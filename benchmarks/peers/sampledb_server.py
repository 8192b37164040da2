"""What `sampledb run` does, but on loopback: that command always listens on every interface."""

import sys

import cherrypy
from sampledb import create_app

from benchmarks.peers.jobs import HOST

if __name__ == "__main__":
    cherrypy.tree.graft(create_app(), "/")
    place = {"server.socket_host": HOST, "server.socket_port": int(sys.argv[1])}
    cherrypy.config.update({"environment": "production", "server.socket_queue_size": 20} | place)
    cherrypy.engine.signal_handler.subscribe()
    cherrypy.engine.start()
    cherrypy.engine.block()
