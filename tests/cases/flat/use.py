def use(door):
    closed = door.start(code=42)
    assert closed.open(7) == (closed, (door.RingEffect(),))
    opened, _ = closed.open(42)
    assert isinstance(opened, door.Open) and opened.close() == closed
