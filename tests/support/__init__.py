"""What the tests share: a scratch project, a scripted driver, and a launcher that crashes on cue."""
