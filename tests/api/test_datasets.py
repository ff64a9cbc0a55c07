import socket

import numpy as np
import psutil
import pytest

from driftmap import Client, readers
from driftmap.store.base import new_id
from driftmap.store.netcdf import open_stored
from tests.support.lab import Gate, person, refusal, small_grid, stored_files
from tests.support.server import accepted, eventually, launch


def saved(folder, name="grid.nc", **shape):
    folder.mkdir(exist_ok=True)
    small_grid(**shape).to_netcdf(folder / name)
    return folder / name


def test_an_upload_becomes_a_described_working_copy(lab, tmp_path):
    path = saved(tmp_path)
    dataset = lab.upload(path)
    assert (dataset["name"], dataset["owner"]["id"], dataset["synthetic"]) == ("grid.nc", "admin", False)
    assert dataset["files"] == [{"name": "grid.nc", "size": path.stat().st_size}]
    assert dataset["sizes"] == {"time": 60, "lat": 12, "lon": 15}
    assert (dataset["step"], dataset["start"], dataset["end"]) == ("1 day", "2001-01-01", "2001-03-01")
    assert dataset["checksum"] == readers.checksum([path])
    stored = open_stored(lab.data_dir / "datasets" / f"{dataset['id']}.nc")
    np.testing.assert_array_equal(stored["x"], small_grid()["x"])
    assert accepted(lab.http.get(f"/datasets/{dataset['id']}/preview"))["variables"][0]["units"] == "K"


def test_real_era5_files_arrive_with_their_right_values(embedded_lab, real_data):
    dataset = embedded_lab.upload(sorted((real_data / "grids" / "london").iterdir()))
    stored = open_stored(embedded_lab.data_dir / "datasets" / f"{dataset['id']}.nc")
    assert stored["latent"].values.mean(dtype=float) == pytest.approx(25.7294, abs=1e-3)


def test_file_names_stay_inside_the_upload_and_may_repeat(lab, tmp_path):
    halves = [small_grid().isel(time=rows).to_netcdf(engine="scipy") for rows in (slice(30), slice(30, 60))]
    names = ["../../outside.nc", "C:\\Users\\me\\outside.nc"]
    files = [("files", (name, bytes(half))) for name, half in zip(names, halves, strict=True)]
    dataset = lab.wait_dataset(accepted(lab.http.post("/datasets", files=files))["id"])
    assert [file["name"] for file in dataset["files"]] == ["outside.nc", "outside.nc"]
    assert dataset["sizes"]["time"] == 60
    assert all("originals" in path.parts for path in lab.folder.rglob("outside.nc"))


@pytest.mark.parametrize(
    ("request_", "status", "field"),
    [
        ({"json": {}}, 422, "files"),
        ({"files": {"name": (None, "No file")}}, 422, "files"),
        ({"files": {"files": ("a.nc", b"1")}, "data": {"options": "{"}}, 422, "options"),
        ({"files": {"files": ("a.nc", b"1")}, "data": {"options": '{"mask": "sea?"}'}}, 422, "mask"),
        ({"files": {"files": ("a.nc", b"1")}, "data": {"name": "a\0b"}}, 422, "name"),
        ({"files": {"files": ("a.nc", b"1")}, "data": {"name": "a" * 100_000}}, 422, "files"),
        (
            {
                "content": b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n123',
                "headers": {"Content-Type": "multipart/form-data; boundary=b"},
            },
            422,
            "files",
        ),
    ],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(lab, request_, status, field):
    before = stored_files(lab)
    refusal(lab.http.post("/datasets", **request_), status, field)
    assert stored_files(lab) <= before


def start_upload(server, length, token):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    head = f"POST /api/v1/datasets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
    head += f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode())
    return connection


def test_an_oversized_or_anonymous_upload_is_refused_before_its_body(lab):
    with start_upload(lab, 10**9, lab.token) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    with start_upload(lab, 10**6, "wrong") as connection:
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_an_upload_of_unstated_length_stops_at_the_limit(lab):
    before = stored_files(lab)
    head = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    answer = lab.http.post("/datasets", content=iter([head, *[bytes(10**6)] * 21]), headers=headers)
    assert "driftmap import" in refusal(answer, 413)
    assert stored_files(lab) <= before


def test_an_upload_that_breaks_off_leaves_nothing(lab):
    before = stored_files(lab)
    with start_upload(lab, 10**6, lab.token):
        eventually(lambda: stored_files(lab) - before, 30)
    eventually(lambda: stored_files(lab) <= before, 30)


def test_a_truncated_file_fails_with_its_name_and_stores_no_data(lab, tmp_path):
    path = saved(tmp_path, "cut.nc")
    path.write_bytes(path.read_bytes()[:9000])
    dataset = lab.try_upload(path)
    assert dataset["status"] == "failed"
    assert "cut.nc" in dataset["error"]
    assert str(lab.data_dir) not in dataset["error"]
    eventually(lambda: not [file for file in stored_files(lab) if dataset["id"] in file.name], 30)
    assert "cut.nc" in refusal(lab.http.post("/jobs", json={"dataset": dataset["id"]}), 409)


def test_a_reader_that_segfaults_fails_that_import_only(lab, tmp_path):
    gate = Gate(lab, "import-gate")
    other = accepted(lab.http.post("/datasets", files={"files": ("gated.nc", saved(tmp_path).read_bytes())}))
    [reader] = gate.arrived()
    assert "Segmentation fault" in lab.try_upload(saved(tmp_path, "crashing.nc"))["error"]
    assert psutil.pid_exists(reader)
    gate.open()
    assert lab.wait_dataset(other["id"])["status"] == "ready"


def test_imports_do_not_hold_up_jobs_and_deleting_stops_them(lab, dataset, tmp_path):
    before, gate = stored_files(lab), Gate(lab, "import-gate")
    files = {"files": ("gated.nc", saved(tmp_path).read_bytes())}
    held = [accepted(lab.http.post("/datasets", files=files))["id"] for _ in range(2)]
    reading = gate.arrived(2)
    assert "still importing" in refusal(lab.http.post("/jobs", json={"dataset": held[0]}), 409)
    lab.http.delete(f"/jobs/{lab.run(dataset, method='probe', label=new_id())['id']}")
    for identifier in held:
        assert lab.http.delete(f"/datasets/{identifier}").status_code == 204
    eventually(lambda: not any(map(psutil.pid_exists, reading)) and stored_files(lab) <= before, 30)


def test_a_failed_import_is_answered_by_deriving_and_originals_last_as_long_as_they_are_used(lab, tmp_path):
    before = stored_files(lab)
    failed = lab.try_upload(saved(tmp_path), variables=["y"])
    assert (failed["status"], failed["error_field"]) == ("failed", "variables")

    def derive(parent, **options):
        derived = accepted(lab.http.post(f"/datasets/{parent['id']}/derive", json={"options": options}))
        assert lab.http.delete(f"/datasets/{parent['id']}").status_code == 204
        return lab.wait_dataset(derived["id"])

    january = derive(failed, end="2001-01")
    whole = derive(january)
    assert (january["sizes"]["time"], whole["sizes"]["time"]) == (31, 60)
    lab.http.delete(f"/datasets/{whole['id']}")
    eventually(lambda: stored_files(lab) <= before, 30)


def test_deleting_a_dataset_with_results_asks_first(lab):
    before = stored_files(lab)
    dataset = lab.upload(small_grid())["id"]
    job = lab.run(dataset, method="probe")
    assert "1 job" in refusal(lab.http.delete(f"/datasets/{dataset}"), 409, "confirm")
    assert accepted(lab.http.get(f"/datasets/{dataset}"))["job_count"] == 1
    assert lab.http.delete(f"/datasets/{dataset}?confirm=true").status_code == 204
    refusal(lab.http.get(f"/jobs/{job['id']}"), 404)
    assert stored_files(lab) <= before


def test_a_member_cannot_delete_the_jobs_of_others_through_their_dataset(lab):
    member = person(lab)
    dataset = accepted(
        member.post("/datasets/synthetic", json={"generator": "demo", "lat_points": 9, "lon_points": 9})
    )
    assert lab.wait_dataset(dataset["id"])["synthetic"]
    lab.run(dataset, method="probe")
    assert "Other people" in refusal(member.delete(f"/datasets/{dataset['id']}?confirm=true"), 403)


def test_datasets_are_renamed_searched_and_paged(lab, dataset):
    word = new_id()
    made = [lab.upload(small_grid(5), f"{name} {word}")["id"] for name in ("ÅLAND", "100%", "c")]

    def found(**query):
        return [item["id"] for item in accepted(lab.http.get("/datasets", params=query))["items"]]

    assert found(q=word) == made[::-1]
    assert found(q=word, limit=1, offset=1) == found(q=f"% {word}") == [made[1]]
    assert found(q=f"{word} åland") == [made[0]]
    assert found(q=word, status="failed") == []
    accepted(lab.http.patch(f"/datasets/{made[2]}", json={"note": "From the buoy"}))
    assert found(q=f"buoy {word}", owner="admin") == [made[2]]


def test_server_files_are_imported_under_the_roots_only_and_never_deleted(lab, tmp_path):
    folder, outside = lab.folder / "shared" / new_id(), saved(tmp_path)
    inside = saved(folder)

    def ask(path, client=lab.http):
        return client.post("/datasets/from-server", json={"paths": [str(path)]})

    dataset = lab.wait_dataset(accepted(ask(folder))["id"])
    assert (dataset["status"], dataset["source"]) == ("ready", "server")
    lab.http.delete(f"/datasets/{dataset['id']}")
    assert inside.exists()
    refusal(ask(inside, person(lab)), 403)
    refusal(ask(folder / "absent.nc"), 422, "paths")
    (folder / "link.nc").symlink_to(outside)
    for path in (outside, folder / "link.nc", folder, folder / ".." / ".." / "data" / "token"):
        assert "DRIFTMAP_IMPORT_ROOTS" in refusal(ask(path), 403)


@pytest.mark.slow
def test_the_import_command_registers_a_ready_dataset_or_nothing(lab, tmp_path):
    name, log = new_id(), tmp_path / "output"
    assert launch(["import", saved(tmp_path), "--name", name, "--end", "2001-01"], lab.env, log).wait() == 0
    [dataset] = accepted(lab.http.get("/datasets", params={"q": name}))["items"]
    assert dataset["id"] in log.read_text()
    assert dataset["sizes"]["time"] == 31
    lab.run(dataset, method="probe")
    before = stored_files(lab)
    assert launch(["import", saved(tmp_path), "--variables", "y"], lab.env, log).wait() == 1
    assert stored_files(lab) <= before


def test_generators_describe_themselves_and_check_their_parameters(lab):
    generators = {item["name"]: item for item in accepted(lab.http.get("/generators"))}
    assert "years" in generators["demo"]["schema"]["properties"]
    refusal(lab.http.post("/datasets/synthetic", json={"generator": "demo", "years": -1}), 422, "years")
    assert "demo" in refusal(lab.http.post("/datasets/synthetic", json={"generator": "?"}), 422, "generator")


@pytest.mark.slow
def test_a_dataset_takes_the_grid_of_another_and_keeps_it(embedded_lab, tmp_path):
    lab, fine = embedded_lab, small_grid(steps=4)
    coarse = lab.upload(fine.isel(lat=slice(None, None, 2), lon=slice(None, None, 3)), "coarse")
    first = lab.upload(fine, regrid=coarse["id"])
    assert (first["sizes"], first["options"]["regrid"]["name"]) == (coarse["sizes"], "coarse")
    lab.http.delete(f"/datasets/{coarse['id']}").raise_for_status()
    with Client(lab.url, lab.token, progress=False) as client:
        assert client.derive(first, **first["options"])["sizes"] == coarse["sizes"]
        assert client.derive(first, regrid=first)["sizes"] == coarse["sizes"]
        assert client.derive(first, regrid=fine.isel(lat=[0, 1]))["sizes"]["lat"] == 2
    fine.to_netcdf(tmp_path / "a.nc")
    for other in (coarse["id"], str(tmp_path / "a.nc")):  # a path is never read for a caller
        refusal(
            lab.http.post(f"/datasets/{first['id']}/derive", json={"options": {"regrid": other}}),
            422,
            "regrid",
        )
