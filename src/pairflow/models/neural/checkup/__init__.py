"""Try out the training code on the hardware at hand. Training imports none of this."""
