"""Models. A recipe's `kind` names the module here that trains it; see `settings.recipes`."""
