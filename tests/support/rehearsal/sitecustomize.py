"""With this folder on PYTHONPATH, a process that is handed a GPU gets the rehearsed card."""

import os

if os.environ.get("CUDA_VISIBLE_DEVICES"):
    import wrapt

    # Late, since Snakemake starts on the node too, and must not wait for torch.
    wrapt.register_post_import_hook("rehearsed_card:insert", "torch")
