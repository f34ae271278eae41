import os
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def prints(command, wanted, **options):
    with subprocess.Popen(
        [sys.executable, *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    ) as process:
        try:
            return any(wanted in line for line in process.stdout)
        finally:
            process.kill()


def test_the_producer_feeds_the_consumer_and_the_faust_agent(real_broker, deployment, tmp_path):
    deployment.configure(clicks={"kind": "sequences"})
    deployment.start_worker().ready()
    address = real_broker.address
    subprocess.run([sys.executable, EXAMPLES / "produce.py", address, deployment.topic("clicks")], check=True)

    assert prints([EXAMPLES / "consume.py", address, deployment.output], "[['home']] 100%")
    environment = os.environ | {"BROKERS": address, "TOPIC": deployment.output}
    journey = "75% of visits go [['home'], ['search']]"
    assert prints(
        [EXAMPLES / "faust_agent.py", "worker", "--without-web"], journey, env=environment, cwd=tmp_path
    )
