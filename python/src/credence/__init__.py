"""The Python client of a Credence hive. Start with `Client` or `AsyncClient`."""

from .authority import Action, Case
from .blocking import Client
from .certificates import Proven, verify
from .client import AsyncClient
from .credentials import Key
from .errors import CredenceError, Invalid, Refused, SetupError, TimedOut, Unreachable, Unsound
from .judges import Judges
from .models import Answer, Assignment, Ballot, Belief, Certificate, Claim, Stakes, Statement, Status, Verdict
from .network import Network
from .recalled import Recalled
from .submission import Submission
from .validator import Validator

__all__ = [
    "Action",
    "Answer",
    "Assignment",
    "AsyncClient",
    "Ballot",
    "Belief",
    "Case",
    "Certificate",
    "Claim",
    "Client",
    "CredenceError",
    "Invalid",
    "Judges",
    "Key",
    "Network",
    "Proven",
    "Recalled",
    "Refused",
    "SetupError",
    "Stakes",
    "Statement",
    "Status",
    "Submission",
    "TimedOut",
    "Unreachable",
    "Unsound",
    "Validator",
    "Verdict",
    "verify",
]
