"""What a kind of traffic gives. To add one, derive it from Kind and list it in this package's KINDS."""

from soak import questions
from soak.scene import USERS


class Kind:
    name = None
    share = 1  # of the clients
    catalog = "main"  # which they log in to
    users = USERS
    source = None  # one that every act uses; an act names any other with client.use
    may_be_disconnected = False  # by an outage of that source

    # Functions of a client, listed as often as they should be drawn. Steady clients take no leavings.
    acts = questions.ACTS + questions.CANCELS
    leavings = questions.LEAVINGS

    def __init__(self, scene):
        """Creates what it needs."""
        self.scene = scene

    def table(self, client):
        """Some Facts that the client can read."""
        raise NotImplementedError

    def question(self, client):
        return questions.of_one_table(client, self.table(client))

    def tidy(self, client):
        """Removes what a failed act has left in the session."""
        for statement in ("CLOSE ALL", "DEALLOCATE ALL", "DISCARD TEMP"):
            client.link.execute(statement)

    def check_at_rest(self):
        """Called after each round, while no client acts."""

    def check_at_end(self):
        """Called once, after the last rest."""
