"""Validates one belief, then many."""

import credence

with credence.Client() as client:
    belief = client.validate("The billing queue is Kafka", confidence=0.7)
    print(belief.status, belief.confidence)

    for result in client.validate_many(["The billing queue is RabbitMQ", "The moon is made of cheese"]):
        print(result if isinstance(result, credence.CredenceError) else f"{result.status}: {result.content}")
