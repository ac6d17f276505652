from pairflow.download import download
from pairflow.jobs import carry_out

carry_out(download)
