"""The transport between machines: members dial out to a NATS JetStream server, the hub.

room        a study's subjects on the hub, and what each member may do there
route       how a member reaches the hub
connection  one TLS or WebSocket connection, perhaps through a proxy
chunks      frames cut up, kept until confirmed, and put together again
courier     a connection's work: storing letters, fetching them and sending pulses
mailbox     a thread that keeps a courier going through every loss of the hub
notices     the signed word of where a member stands
attendance  who is there, with which study, and how far they have come
meeting     which attempt at a step is the current one, and its `Transport`
"""
