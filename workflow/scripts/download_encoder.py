from pairflow.download_encoder import download_encoder
from pairflow.jobs import carry_out

carry_out(download_encoder)
