#!/usr/bin/env python3
"""Runs `reduce-nvptx batch` on several Slurm GPU nodes.  Words after `--` go to `batch`.

    slurm_cluster.py --nodes 4 --queue gpu --interface ib0 -- libgomp.sum --time-limit 7h

The scheduler has to listen on the nodes' network, so every connection needs a certificate made for this run.
Making them needs the `cryptography` package.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from dask_jobqueue import SLURMCluster
from distributed import Security


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nodes", type=int, required=True)
    parser.add_argument("--queue", required=True)
    parser.add_argument("--interface", required=True, help="the network interface that the nodes reach")
    parser.add_argument("words", nargs="+")
    arguments = parser.parse_args()
    security = Security.temporary()
    with tempfile.TemporaryDirectory() as keys:
        environment = dict(os.environ)
        settings = {
            "CA_FILE": security.tls_ca_file,
            "CLIENT__CERT": security.tls_client_cert,
            "CLIENT__KEY": security.tls_client_key,
        }
        for name, contents in settings.items():
            Path(keys, name).write_text(contents)
            environment[f"DASK_DISTRIBUTED__COMM__TLS__{name}"] = str(Path(keys, name))
        with SLURMCluster(
            queue=arguments.queue,
            cores=16,
            processes=1,
            memory="32GB",
            walltime="08:00:00",
            job_extra_directives=["--gres=gpu:1"],
            worker_extra_args=[
                "--resources",
                "GPU=1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ],
            interface=arguments.interface,
            protocol="tls://",
            security=security,
            # The nodes read their keys from private files here, so it must be shared with them.
            shared_temp_directory=str(Path.home()),
            scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster:
            cluster.scale(jobs=arguments.nodes)
            command = ["reduce-nvptx", "batch", "--scheduler", cluster.scheduler_address, *arguments.words]
            return subprocess.call(command, env=environment)


if __name__ == "__main__":
    sys.exit(main())
