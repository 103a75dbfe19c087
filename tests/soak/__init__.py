"""Mixed traffic for a long time: every answer is checked, and the server must not grow.

__main__.py   the rounds: traffic, a restart of each source, and then a rest in which figures are taken
scene.py      the server, its users and its sources
sources.py    the other databases, and how they are restarted
crowd.py      the clients, and which of their errors a restart explains
questions.py  queries with their answers, and the ways in which a client asks them
traffic/      the kinds of traffic
figures.py    what is measured at rest, and how fast each figure may grow
"""
