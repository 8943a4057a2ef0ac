"""gNMI, metrics, telemetry, `weft why` and `weft certs`, seen through other people's clients."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import urllib.request
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from harness import BUILD, PIPES, SOURCE, answers, ask, pid_of, run, wait_for, weft, Rank

PROMTOOL = shutil.which("promtool") or SOURCE / "build-tools" / "promtool"
YANG = SOURCE / "proto" / "yang" / "weft.yang"
DROP_REASONS = re.findall(
    r'"(\w+)"', re.search(r"kDropNames = .*?;", (SOURCE / "proto/drop.h").read_text(), re.S)[0]
)

# From the gNMI specification, not from proto/gnmi.proto. A star marks a repeated field.
MESSAGES = {
    "Empty": "",
    "Key": "name:string:1 value:string:2",
    "PathElem": "name:string:1 key:Key*:2",
    "Path": "origin:string:2 elem:PathElem*:3 target:string:4",
    "TypedValue": "string:string:1 uint:uint64:3 bool:bool:4 json:bytes:10 json_ietf:bytes:11",
    "Update": "path:Path:1 val:TypedValue:3",
    "Notification": "timestamp:int64:1 prefix:Path:2 update:Update*:4 delete:Path*:5",
    "Model": "name:string:1 organization:string:2 version:string:3",
    "CapabilityResponse": "models:Model*:1 encodings:int32*:2 version:string:3",
    "GetRequest": "prefix:Path:1 path:Path*:2 type:int32:3 encoding:int32:5",
    "GetResponse": "notification:Notification*:1",
    "SetRequest": "prefix:Path:1 delete:Path*:2 replace:Update*:3 update:Update*:4",
    "UpdateResult": "path:Path:2 op:int32:4",
    "SetResponse": "prefix:Path:1 response:UpdateResult*:2 timestamp:int64:4",
    "Subscription": "path:Path:1 mode:int32:2 sample_interval:uint64:3",
    "SubscriptionList": "prefix:Path:1 subscription:Subscription*:2 mode:int32:5 "
    "encoding:int32:8 updates_only:bool:9",
    "SubscribeRequest": "subscribe:SubscriptionList:1 poll:Empty:3",
    "SubscribeResponse": "update:Notification:1 sync_response:bool:3",
}
JSON, PROTO, ASCII, JSON_IETF = 0, 2, 3, 4
CONFIG = 1
ONCE, POLL = 1, 2
ON_CHANGE, SAMPLE = 1, 2
DELETE, REPLACE, UPDATE = 1, 2, 3


def message_classes():
    field_type = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="client.proto")
    for name, fields in MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, kind, number in (field.split(":") for field in fields.split()):
            label = field_type.LABEL_REPEATED if kind.endswith("*") else field_type.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=int(number), label=label)
            kind = kind.rstrip("*")
            if kind in MESSAGES:
                field.type, field.type_name = field_type.TYPE_MESSAGE, "." + kind
            else:
                field.type = getattr(field_type, "TYPE_" + kind.upper())
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    factory = message_factory.MessageFactory(pool)
    return {name: factory.GetPrototype(pool.FindMessageTypeByName(name)) for name in MESSAGES}


CLASSES = message_classes()


def to_path(text):
    elements = re.findall(r"/([^/[]+)(?:\[(.+?)=(.*?)\])?", text)
    return {
        "elem": [
            {"name": name, "key": [{"name": key, "value": value}] if key else []}
            for name, key, value in elements
        ]
    }


def to_text(*paths):
    return "".join(
        "/" + element.name + "".join(f"[{key.name}={key.value}]" for key in element.key)
        for path in paths
        for element in path.elem
    )


def contents(notification):
    """Values by path. What was deleted is None."""
    found = {to_text(notification.prefix, path): None for path in notification.delete}
    for update in notification.update:
        ((field, value),) = update.val.ListFields()
        path = to_text(notification.prefix, update.path)
        found[path] = json.loads(value) if field.name.startswith("json") else value
    return found


class Gnmi:
    def __init__(self, address, certs=None):
        options = [("grpc.enable_http_proxy", 0)]
        if certs is None:
            self.channel = grpc.insecure_channel(address, options)
        else:
            pems = [(certs / name).read_bytes() for name in ["ca.pem", "key.pem", "cert.pem"]]
            self.channel = grpc.secure_channel(
                address, grpc.ssl_channel_credentials(*pems), options
            )

    def _method(self, kind, name, response):
        return kind(
            "/gnmi.gNMI/" + name, lambda one: one.SerializeToString(), CLASSES[response].FromString
        )

    def call(self, name, request, response, **fields):
        method = self._method(self.channel.unary_unary, name, response)
        return method(CLASSES[request](**fields), timeout=30)

    def get_all(self, path, **fields):
        response = self.call("Get", "GetRequest", "GetResponse", path=[to_path(path)], **fields)
        (notification,) = response.notification
        return contents(notification)

    def get(self, path, **fields):
        (value,) = self.get_all(path, **fields).values()
        return value

    def set(self, delete=(), **writes):
        updates = {
            verb: [
                {"path": to_path(path), "val": {"json": json.dumps(value).encode()}}
                for path, value in values.items()
            ]
            for verb, values in writes.items()
        }
        response = self.call(
            "Set", "SetRequest", "SetResponse", delete=list(map(to_path, delete)), **updates
        )
        return [result.op for result in response.response]

    def subscribe(self, path, how=None, polls=0, **fields):
        first = {**fields, "subscription": [{"path": to_path(path), **(how or {})}]}
        request = CLASSES["SubscribeRequest"]
        requests = [request(subscribe=first)] + [request(poll={})] * polls
        method = self._method(self.channel.stream_stream, "Subscribe", "SubscribeResponse")
        return method(iter(requests), timeout=30)


def refusal(call, *arguments, **fields):
    with pytest.raises(grpc.RpcError) as error:
        call(*arguments, **fields)
    return error.value.code().name, error.value.details()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def exported(output):
    lines = [line for line in output.splitlines() if line.startswith("export ")]
    return dict(word.split("=", 1) for line in lines for word in shlex.split(line)[1:])


class Lab:
    def __init__(self, flags):
        self.metrics_port = free_port()
        output = weft("lab", "up", "managed", "--metrics", self.metrics_port, *flags).stdout
        self.environment = {**os.environ, **exported(output), "STOP_FILE": "/nonexistent"}
        self.gnmi = Gnmi(self.environment["WEFT_CONTROLLER"])
        self.ranks = []

    def weft(self, *arguments, **options):
        return weft(*arguments, env=self.environment, **options).stdout

    def start(self, size, numbers, name="world", **variables):
        shared = {**self.environment, "WEFT_GROUP": name, "WEFT_SIZE": str(size), **variables}
        ranks = [Rank({**shared, "WEFT_RANK": str(number)}) for number in numbers]
        self.ranks += ranks
        return ranks

    def group(self, size, name="world", **variables):
        ranks = self.start(size, range(size), name, **variables)
        assert answers(ranks) == {"ok"}
        return ranks

    def scrape(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.metrics_port}/metrics", timeout=30) as page:
            return page.read().decode()

    def metrics(self):
        """Values by name and labels, without that of the one switch."""
        text = re.sub(r'switch="[^"]*",?', "", self.scrape()).replace("{}", "")
        samples = (line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
        return {series: float(value) for series, value in samples}

    def why(self, *flags):
        return json.loads(self.weft("why", "--json", *flags))

    def await_limit(self, *limits):
        """A busy machine can hide the limit from one reading, but not from all."""
        seen = []

        def found():
            seen.append(self.why())
            return [group["limit"] in limits for group in seen[-1]["groups"]] == [True]

        try:
            wait_for(found)
        except AssertionError:
            pytest.fail(f"never {limits}; last {seen[-1]}")
        return {**seen[-1], **seen[-1]["groups"][0]}

    def close(self):
        self.gnmi.channel.close()
        for rank in self.ranks:
            rank.process.kill()
            rank.process.wait()
        weft("lab", "down", "managed")


@pytest.fixture
def start_lab(scratch, start_fabric):  # The second waits for the agents of killed ranks.
    with contextlib.ExitStack() as labs:
        yield lambda *flags: labs.enter_context(contextlib.closing(Lab(flags)))


def test_set_changes_the_pods_that_the_weft_command_sees(start_lab):
    lab = start_lab()
    a, b = "/weft/pods/pod[name=a]", "/weft/pods/pod[name=b]"
    made = lab.gnmi.set(replace={a: {"config": {"slots": 7}}}, update={b + "/config/groups": 3})
    assert made == [REPLACE, UPDATE]
    assert lab.gnmi.get(a + "/config") == {
        "name": "a", "plaintext": False, "slots": 7, "groups": 64, "rotate-seconds": 3600,
        "rotate-packets": 2**31,
    }
    pods = json.loads(lab.weft("status", "--json"))["pods"]
    assert {pod["name"]: pod["job_id"] for pod in pods} == {
        pod["name"]: pod["state"]["job-id"] for pod in lab.gnmi.get("/weft/pods")["pod"]
    }

    before = lab.gnmi.get("/weft", type=CONFIG)
    for bad, cause in [
        ({a + "/config/slots": 2**31}, "slots"),
        ({a + "/config/plaintext": True}, "encrypted"),
        ({"/weft/pods/pod[name=no good]/config/slots": 1}, "no good"),
        ({a + "/state/job-id": 1}, "cannot be set"),
    ]:
        code, details = refusal(lab.gnmi.set, delete=[b], update=bad)
        assert code == "INVALID_ARGUMENT" and cause in details
    assert lab.gnmi.get("/weft", type=CONFIG) == before

    assert lab.gnmi.set(delete=[b, a + "/config/slots"]) == [DELETE, DELETE]
    assert lab.gnmi.get(a + "/state/slots", encoding=PROTO) == 1024
    assert refusal(lab.gnmi.get, b)[0] == "NOT_FOUND"
    assert refusal(lab.gnmi.get, a, encoding=ASCII)[0] == "UNIMPLEMENTED"


def test_our_model_and_its_data_pass_yanglint(start_lab, tmp_path):
    lab = start_lab()
    tenant = exported(lab.weft("pod", "create", "tenant"))
    lab.weft("key", "rotate", "tenant")
    lab.group(2, "12", **tenant)
    lab.start(3, [1], 'a "b"\x1b/[é]')
    wait_for(lambda: len(lab.gnmi.get("/weft/groups")["group"]) == 2)

    assert run("yanglint", YANG).stderr == ""
    data = lab.gnmi.get("/weft", encoding=JSON_IETF)
    config = lab.gnmi.get("/weft", encoding=JSON_IETF, type=CONFIG)
    for kind, value in [("data", data), ("config", config)]:
        (tmp_path / "get.json").write_text(json.dumps({"weft:weft": value}))
        run("yanglint", "--type", kind, YANG, tmp_path / "get.json")
    groups = {group["state"]["name"]: group["state"] for group in data["weft:groups"]["group"]}
    assert groups["12"]["pod"] == "tenant"
    assert groups['a "b"\ufffd/[é]']["missing-ranks"] == [0, 2]
    assert lab.gnmi.get("/weft/pods/pod[name=tenant]/state/key/generation") == 1
    assert tenant["WEFT_TOKEN"] not in json.dumps(lab.gnmi.get("/")) + lab.scrape()

    capabilities = lab.gnmi.call("Capabilities", "Empty", "CapabilityResponse")
    assert capabilities.version == "0.10.0" and {JSON, JSON_IETF} <= set(capabilities.encodings)
    versions = {model.name: model.version for model in capabilities.models}
    assert f"revision {versions['weft']} " in YANG.read_text()


def test_subscriptions_follow_a_pod(start_lab):
    lab = start_lab()
    pod = "/weft/pods/pod[name=a]"
    bare = lab.gnmi.subscribe(pod, prefix={"target": "lab"})
    changes = lab.gnmi.subscribe(pod + "/state/slots", {"mode": ON_CHANGE})
    assert next(bare).sync_response and next(changes).sync_response

    lab.weft("pod", "create", "a")
    first = next(bare).update
    assert first.prefix.target == "lab" and contents(first)[pod + "/config/slots"] == 1024
    assert contents(next(changes).update) == {pod + "/state/slots": 1024}
    lab.gnmi.set(update={pod + "/config/slots": 5})
    assert contents(next(changes).update) == {pod + "/state/slots": 5}

    def syncs(responses):
        return [response.sync_response for response in responses]

    assert syncs(lab.gnmi.subscribe(pod, mode=ONCE)) == [False, True]
    assert syncs(lab.gnmi.subscribe(pod, mode=ONCE, updates_only=True)) == [True]
    assert syncs(lab.gnmi.subscribe(pod, mode=POLL, polls=2)) == [False, True] * 3
    samples = lab.gnmi.subscribe(pod, {"mode": SAMPLE})
    assert syncs(next(samples) for _ in range(4)) == [False, True, False, False]

    lab.weft("pod", "delete", "a")
    assert contents(next(changes).update) == {pod + "/state/slots": None}
    assert any(contents(response.update) == {pod: None} for response in bare)
    weft("lab", "down", "managed")
    assert refusal(list, changes)[0] == "UNAVAILABLE"
    weft("lab", "up", "managed")


def ask_telemetry(lab, *commands):
    directory = Path(lab.environment["WEFT_CONTROLLER"].removeprefix("unix:")).parent
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
        link.settimeout(30)
        link.connect(str(directory / "dpdk/rte/dpdk_telemetry.v2"))
        longest = json.loads(link.recv(1024))["max_output_len"]
        replies = []
        for command in commands:
            link.send(command.encode())
            replies.append(json.loads(link.recv(longest))[command.split(",")[0]])
        return replies


def test_gnmi_metrics_and_telemetry_show_the_same_counters(start_lab):
    lab = start_lab("--rate", "1G", "--loss", "5%", "--hosts", "2", "--mtu", "1500")
    ranks = lab.group(2, **exported(lab.weft("pod", "create", "tenant")))
    assert ask(ranks, "allreduce 51200") == {"ok"}
    run(PROMTOOL, "check", "metrics", input=lab.scrape())
    name, sdi = "switch0:host0", lab.gnmi.get("/weft/pods/pod[name=tenant]/state/sdi")
    queues = f"/qos/interfaces/interface[interface-id={name}]/output/queues/queue"
    readings = []

    def settled():
        metrics = {key: value for key, value in lab.metrics().items() if key.startswith("weft_")}
        del metrics["weft_switch_uptime_seconds"], metrics["weft_switch_busy_seconds_total"]
        readings.append([
            metrics,
            lab.gnmi.get(f"/interfaces/interface[name={name}]/state/counters"),
            lab.gnmi.get_all(queues + "[name=*]/state/transmit-pkts"),
            *ask_telemetry(
                lab, "/weft/drops", f"/weft/port,{name}", "/weft/port,host0:eth0",
                f"/weft/pod,{sdi}",
            ),
        ])
        return readings[-2:] == [readings[-1]] * 2

    wait_for(settled)  # The last ACKs may still be on their way.
    metrics, counters, by_queue, drops, port, host, pod = readings[-1]
    switch, ports, pods, *absent = ask_telemetry(
        lab, "/weft/switch", "/weft/ports", "/weft/pods",
        "/weft/port", "/weft/pod,x", "/weft/ports,-1",
    )
    assert absent == [None] * 3 and name in ports and str(sdi) in pods
    assert metrics["weft_switch_up"] == 1
    assert switch["chunks_reduced"] == metrics["weft_switch_reduced_chunks_total"] >= 200
    assert drops["link_loss"] > 0 and drops == {
        reason: metrics[f'weft_switch_drops_total{{reason="{reason}"}}'] for reason in DROP_REASONS
    }
    assert pod["frames"] == metrics['weft_pod_frames_total{pod="tenant"}'] >= 400

    sent = metrics[f'weft_port_sent_frames_total{{port="{name}"}}']
    assert counters["out-pkts"] == port["frames"] == sent
    assert counters["in-pkts"] == host["frames"] - host["lost"]
    assert min(counters["in-octets"], counters["out-octets"]) > 4 * 51200
    assert len(by_queue) == 4 and sum(by_queue.values()) == sent
    collective = by_queue[queues + "[name=collective]/state/transmit-pkts"]
    assert collective == port["queue_collective"]["frames"] >= 200


def test_a_switch_that_does_not_answer_is_down(start_lab, scratch):
    lab = start_lab()
    switch = pid_of(scratch, "weft-switch")
    os.kill(switch, signal.SIGSTOP)
    try:
        assert lab.metrics()["weft_switch_up"] == 0
    finally:
        os.kill(switch, signal.SIGCONT)
    wait_for(lambda: lab.metrics()["weft_switch_up"] == 1)
    listeners = run("ss", "-Hltn", "sport", "=", lab.metrics_port).stdout.splitlines()
    assert [line.split()[3] for line in listeners] == [f"127.0.0.1:{lab.metrics_port}"]


def test_why_names_the_ranks_that_others_wait_for(start_lab):
    lab = start_lab()
    ranks = lab.start(4, [0, 1, 3])
    wait_for(lambda: [group["missing_ranks"] for group in lab.why()["groups"]] == [[2]])
    assert re.search(r"forming: it has waited .*s for rank 2 to join", lab.weft("why"))

    ranks += lab.start(4, [2])
    assert answers(ranks) == {"ok"}
    lab.await_limit("idle")
    for rank in ranks[0], ranks[3]:
        rank.tell("allreduce 3000")
    wait_for(lambda: lab.await_limit("ranks")["missing_ranks"] == [1, 3])
    (later,) = lab.why("--pod", "default")["groups"]
    assert later["waited_seconds"] >= 0.5
    assert re.search(r"\(sum of 3000 float32\) has waited .*s for ranks 1, 3", later["explanation"])

    lab.weft("pod", "create", "other")
    assert lab.why("--pod", "other", "--interval", "100ms")["groups"] == []
    assert "no pod" in weft("why", "--pod", "x", env=lab.environment, status=2).stderr


@pytest.mark.parametrize(
    "flags, count, limits, shown_by",
    [
        (["--rate", "10M"], 30000, ["port_rate"], lambda why: why["port_busy_share"] >= 0.8),
        (["--loss", "5%"], 100000, ["loss"], lambda why: why["lost_frames"] > 0),
        (["--delay", "20ms"], 500000, ["window"], lambda why: why["chunks_per_round_trip"] > 64),
        (["--delay", "20ms"], 1, ["delay"], lambda why: why["chunks_per_round_trip"] < 2),
        ([], 100000, ["switch_cpu", "rank_cpu"], lambda why: why["switch_busy_share"] > 0),
    ],
    ids=["rate", "loss", "window", "delay", "cpu"],
)
def test_why_names_what_limits_a_running_group(start_lab, flags, count, limits, shown_by):
    lab = start_lab("--mtu", "1500", *flags)
    assert ask(lab.group(2), f"spin {count}") == {"spinning"}
    why = lab.await_limit(*limits)
    assert shown_by(why) and why["missing_ranks"] == []


def test_each_certificate_serves_its_role_alone(tmp_path):
    certs = tmp_path / "certs"
    names = ["--name", "fabric.example", "--name", "2001:db8::1"]
    weft("certs", "create", certs, *names, "--days", 10, umask=0)

    def verify(role, *flags, **options):
        ca, own = certs / role / "ca.pem", certs / role / "cert.pem"
        run("openssl", "verify", "-x509_strict", "-CAfile", ca, *flags, own, **options)

    for role in ["controller", "operator", "switch", "member"]:
        verify(role, "-purpose", "sslserver", status=0 if role == "controller" else 2)
        verify(role, "-purpose", "sslclient", status=2 if role == "controller" else 0)
        show = ["openssl", "x509", "-noout", "-in", certs / role / "cert.pem"]
        assert run(*show, "-subject").stdout.replace(" ", "") == f"subject=CN={role}\n"
        public = run("openssl", "pkey", "-pubout", "-in", certs / role / "key.pem").stdout
        assert run(*show, "-pubkey").stdout == public
        run(*show, "-checkend", 9 * 86400)
        run(*show, "-checkend", 11 * 86400, status=1)
    verify("controller", "-verify_hostname", "fabric.example", "-verify_ip", "2001:db8::1")
    verify("controller", "-verify_hostname", "localhost", "-verify_ip", "127.0.0.1")
    verify("controller", "-verify_hostname", "other.example", status=2)
    private = [certs, *certs.iterdir(), *certs.glob("*/key.pem")]
    assert [path.stat().st_mode & 0o777 for path in private] == [0o700] * 6 + [0o600] * 5


def test_certs_create_overwrites_nothing_and_leaves_no_half(tmp_path):
    (tmp_path / "member").mkdir()
    (tmp_path / "member" / "key.pem").write_text("mine")
    assert "member exists" in weft("certs", "create", tmp_path, status=1).stderr
    for name in ["a,IP:10.0.0.1", "10.0.0.256", "host:9339", ""]:
        error = weft("certs", "create", tmp_path / "new", "--name", name, status=2).stderr
        assert "neither a host name nor an IP address" in error
    assert "No such file" in weft("certs", "create", tmp_path / "a" / "b", status=1).stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["key.pem", "member"]
    assert (tmp_path / "member" / "key.pem").read_text() == "mine"


def test_gnmi_over_tls_is_for_operators(tmp_path):
    weft("certs", "create", tmp_path)
    address = f"127.0.0.1:{free_port()}"
    argv = [
        BUILD / "weft-controller", "--socket", tmp_path / "s", "--state", tmp_path / "state",
        "--listen", address, "--certs", tmp_path / "controller", "--metrics", "0",
    ]
    with subprocess.Popen(argv, **PIPES) as controller:
        try:
            assert re.fullmatch(r"metrics on port [1-9]\d*\n", controller.stdout.readline())
            assert controller.stdout.readline() == "ready\n"
            operator = Gnmi(address, tmp_path / "operator")
            assert operator.set(update={"/weft/pods/pod[name=a]": {}}) == [UPDATE]
            for role in ["member", "switch"]:
                other = Gnmi(address, tmp_path / role)
                assert refusal(other.get, "/")[0] == "PERMISSION_DENIED"
                assert refusal(other.set, delete=["/weft"])[0] == "PERMISSION_DENIED"
            assert refusal(Gnmi(address).get, "/")[0] == "UNAVAILABLE"
            assert operator.get("/weft/pods/pod/name") == "a"
        finally:
            controller.terminate()
