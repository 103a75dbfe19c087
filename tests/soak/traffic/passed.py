"""An application that uses Headgate as its pooler, and now and then names the lake."""

import copy

from fault_helpers import Ledger

from soak import questions
from soak.traffic import ledger
from soak.traffic.kind import Kind
from soak.traffic.lake import PARQUET


def keep_settings(client):
    link, value = client.link, client.scene.fresh("value")
    link.execute(f"SET my.setting = {value}")
    row = link.execute("SELECT current_setting('my.setting'), current_setting('application_name')").fetchone()
    assert row == (value, client.label), f"{row} are not the settings of {client.label}"


def federate_own_write(client):
    link, amount = client.link, next(client.scene.numbers)
    link.execute("BEGIN")
    link.execute("UPDATE cells SET amount = %s WHERE id = %s", [amount, client.number])
    template = f"SELECT amount FROM cells JOIN {PARQUET.table} ON n = id + 1 WHERE id = %s"
    questions.answer(client, questions.Question(template, (client.number,), [(amount,)]))
    client.linger()
    link.execute("COMMIT")


class PassThrough(Kind):
    name = "pass-through"
    share = 5
    catalog = "app"
    may_be_disconnected = True
    acts = (*Kind.acts, *ledger.ACTS * 3, *(keep_settings, federate_own_write) * 3)
    leavings = Kind.leavings + ledger.LEAVINGS

    def __init__(self, scene, source=None):
        super().__init__(scene)
        self.source = source or scene.postgres
        self.facts = copy.copy(self.source.facts)
        self.facts.table = "facts"
        self.ledger = Ledger()
        self.source.database.execute("CREATE TABLE ledger (id bigint)", "CREATE INDEX ON ledger (id)")
        scene.pass_through(self.catalog, self.source)

    def table(self, client):
        return self.facts

    def question(self, client):
        return questions.join(client, self.facts, PARQUET) if client.chance(0.1) else super().question(client)

    def check_at_rest(self):
        self.ledger.check(self.source.database)


class CalmPassThrough(PassThrough):
    """It does nothing that costs a link, so that the same two serve for the whole run."""

    name = "calm pass-through"
    share = 2
    catalog = "calm_app"
    may_be_disconnected = False
    acts = (*questions.ACTS, *ledger.ACTS, keep_settings, federate_own_write)
    leavings = (questions.reconnect,)

    def __init__(self, scene):
        super().__init__(scene, scene.calm)
