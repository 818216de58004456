"""Asks before acting. A person decides with `credence case approve`, unless the panel lets the action through."""

import credence

with credence.Client() as client:
    belief = client.validate("The billing queue is Kafka")
    intent = ("restart", "billing-consumer")
    case = client.ask_authority("restart", "systemctl restart billing-consumer", intent=intent, beliefs=[belief.id])
    print(case.state)
    # Any other state, such as `used` or `expired`, means that this action must not go ahead.
    if case.state == "approved":
        # Do it here, and report at once: that is what uses the approval up.
        print(client.report_result(case, applied=True, did=intent).stage)
