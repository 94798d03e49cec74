"""A message's way from question to stored answer. `turn.take_turn` is the place to start reading."""
