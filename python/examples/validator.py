"""A validator that knows which ports are open. First: credence actor add ports --role validator --domain ports"""

import credence

PORTS = {"api": "8080", "database": "5432"}


@credence.Client(actor="ports").validator
def judge(question: credence.Assignment) -> credence.Answer | None:
    claim = question.claim
    if claim is None or claim.predicate != "port" or claim.subject not in PORTS:
        return None
    port = PORTS[claim.subject]
    return credence.Answer("confirm" if claim.value == port else "contradict", f"it listens on {port}")


judge.run()
