"""What data and encoders can reveal before any training, in a module per kind of model.

No key covers these modules: they refuse a study or let it pass, and alter no result.
"""
