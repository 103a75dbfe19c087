"""The kinds of traffic, each in a file."""

from soak.traffic.federated import Federated
from soak.traffic.lake import Lake
from soak.traffic.loads import Loads
from soak.traffic.passed import CalmPassThrough, PassThrough
from soak.traffic.writes import Writes

KINDS = (Lake, Federated, PassThrough, CalmPassThrough, Writes, Loads)
