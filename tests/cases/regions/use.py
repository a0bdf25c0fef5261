def use(release):
    published = release.Published(), (release.PublishEffect(),)
    assert release.start().approve()[0].built() == published
    assert release.start().built()[0].approve() == published
