from unpooled.featurecloud.post import Post, Topic


def opened(client, coordinator=False):
    post = Post(timeout=1)
    post.open(client, coordinator=coordinator)
    return post


def parcels(post):
    while post.announce():
        yield post.collect()


def bodies(post, sender):
    return post.wait(lambda inboxes: [bytes(letter.body) for letter in inboxes[sender]], sender)


def test_an_announced_parcel_does_not_change():
    post = opened("a")
    post.send(["b"], Topic.FRAME, b"first")
    announced = post.announce()
    post.send(["b", "c"], Topic.FRAME, b"second")
    assert post.announce() == announced == post.collect()
    assert post.collect() is None
    assert [parcel.destination for parcel in parcels(post)] == ["b", "c"]


def test_only_the_coordinator_broadcasts_and_only_what_is_small():
    coordinator, recipient = opened("a", coordinator=True), opened("b")
    coordinator.send(["b"], Topic.FRAME, b"for b")
    coordinator.send(["c"], Topic.FRAME, b"for c")
    (parcel,) = parcels(coordinator)
    assert parcel.destination is None
    recipient.deliver("a", parcel.payload)
    assert bodies(recipient, "a") == [b"for b"]

    coordinator.send(["b", "c"], Topic.FRAME, bytes(1 << 20))
    assert [parcel.destination for parcel in parcels(coordinator)] == ["b", "c"]


def test_large_letters_come_once_and_in_order_even_before_the_set_up():
    sender, recipient = opened("a"), Post(timeout=1)
    letters = [bytes([number]) * (9 << 20) for number in range(3)]
    for letter in letters:
        sender.send(["b"], Topic.FRAME, letter)
    first, second = parcels(sender)
    for parcel in (second, first, second):
        recipient.deliver("a", parcel.payload)
    recipient.open("b", coordinator=False)
    recipient.deliver("a", first.payload)
    assert bodies(recipient, "a") == letters
