"""The workflow's stages. Each rule has a module here, with a function of the same name."""
