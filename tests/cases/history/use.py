def use(washer):
    washing, (timer,) = washer.start()
    assert timer.delay == 2400
    spinning, _ = washer.transition(washing, timer.event)
    off = washer.from_json(washer.to_json(spinning.cut()[0]))
    assert off.restore()[0].speed == 1200
