"""Pictures and audio in a private bucket, on a real store."""

import io
import zipfile

import pytest
from pydantic import ValidationError

from crowdwise.settings import Settings
from tests.support.api import refused
from tests.support.contents import LABELS, picture, predicted_labels, silence
from tests.support.processes import free_port

SOUND = silence(2)


def follow(project, path, **headers):
    """With no token, as a player does."""
    return project.http.get(project.url + path, headers=headers)


def test_a_task_links_to_its_files_and_tells_nothing_of_them(new_project, bucket, clock):
    # The links are random base64, which has no full stop and so cannot spell this name by chance.
    item = {
        "image_url": bucket.put("s3://media/is.spam/a b+%20é?#.png", picture("spam"), "image/png"),
        "audio_url": bucket.put("s3://calls/2027/is.spam.wav", SOUND, "audio/wav"),
    }
    project = new_project([{"id": "0", **item}])
    annotator = project.hire()
    shown = annotator.take()["item"]

    assert project.http.get(f"http://{bucket.host}/calls/2027/is.spam.wav").status_code == 403
    assert "is.spam" not in str(shown)
    assert follow(project, shown["image_url"]).content == picture("spam")
    part = follow(project, shown["audio_url"], Range="bytes=4-19")
    assert (part.status_code, part.content) == (206, SOUND[4:20])
    assert part.headers["Content-Range"] == f"bytes 4-19/{len(SOUND)}"
    assert follow(project, shown["audio_url"], Range="bytes=999999-").status_code == 416

    assert project.get("/media", address=item["audio_url"]).content == SOUND
    assert refused(annotator.get("/media", address=item["audio_url"]), 403)
    assert refused(follow(project, shown["audio_url"][:-4]), 404, "no such link")
    assert refused(follow(project, "/media/é"), 404, "no such link")
    clock.pass_(2 * 3600)
    assert follow(project, shown["audio_url"]).content == SOUND
    clock.pass_(3600)
    assert refused(follow(project, shown["audio_url"]), 404, "expired")


def test_what_is_handed_over_has_the_address_and_no_key(new_project, bucket):
    item = {"image_url": "s3://media/1.png", "audio_url": "s3://media/1.wav"}
    project = new_project([{"id": "0", **item}])
    project.hire().label()

    archive = zipfile.ZipFile(io.BytesIO(project.get("archive").content))
    archived = "".join(archive.read(name).decode() for name in archive.namelist())

    for text in (archived, str(project.item()), project.get("export/labels").text):
        assert all(address in text for address in item.values())
        assert bucket.access_key not in text
        assert bucket.secret_key not in text


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("s3://media-of-staff/1.wav", "outside CROWDWISE_S3_BUCKETS"),
        ("s3://calls/2027-private/1.wav", "outside CROWDWISE_S3_BUCKETS"),
        ("s3://calls/2027/../1.wav", ".. as a folder"),
        ("s3://media", "s3://BUCKET/KEY"),
    ],
)
def test_an_address_that_is_not_allowed_is_refused(project, bucket, address, cause):
    reply = project.post("items", items=[{"id": "1", "audio_url": address}])
    assert refused(reply, 422, cause)
    assert refused(reply, 422, "items.0.audio_url")
    assert refused(project.get("/media", address=address), 422, cause)


def test_a_failure_names_its_cause_and_no_key(manager, bucket, monkeypatch, caplog):
    address = bucket.put("s3://media/there.wav", SOUND)
    replies = {"no such file": manager.get("/media", address="s3://media/absent.wav")}
    monkeypatch.setenv("CROWDWISE_S3_SECRET_KEY", "wrong")
    replies["HTTP 403"] = manager.get("/media", address=address)
    monkeypatch.setenv("CROWDWISE_S3_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    replies["cannot be reached"] = manager.get("/media", address=address)

    for cause, reply in replies.items():
        assert refused(reply, 422, cause)
        assert bucket.access_key not in reply.text + caplog.text


def test_a_page_in_the_bucket_is_not_served_as_one(manager, bucket):
    address = bucket.put("s3://media/page.html", b"<script>alert(1)</script>", "text/html")
    headers = manager.get("/media", address=address).headers
    assert headers["Content-Type"] == "application/octet-stream"
    assert "sandbox" in headers["Content-Security-Policy"]


def test_the_classifier_learns_from_its_pictures(new_project, bucket):
    addresses = [bucket.put(f"s3://media/{n}.png", picture(LABELS[n % 2], n)) for n in range(18)]
    items = [{"id": str(n), "image_url": addresses[n], "gold": LABELS[n % 2]} for n in range(16)]
    project = new_project(items, image_encoder="pixels")
    project.retrain()

    assert predicted_labels(project, *({"image_url": a} for a in addresses[16:])) == list(LABELS)


def test_a_language_model_gets_the_picture_and_never_an_address(new_project, bucket, new_endpoint):
    addresses = [bucket.put("s3://media/seen.png", picture("spam")), "s3://media/absent.png"]
    project = new_project([{"id": each, "image_url": each} for each in addresses])
    project.hire_model(api := new_endpoint())
    project.run_jobs()

    [request] = api.received
    assert b"data:image/" in request.body
    assert project.state("answer_count") == (1,)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"s3_buckets": "media"}, "needs CROWDWISE_S3_ENDPOINT"),
        ({"s3_buckets": "media", "s3_endpoint": "http://127.0.0.1:1"}, "S3_ACCESS_KEY"),
        ({"s3_endpoint": "http://127.0.0.1:1/media"}, "with no path"),
        ({"s3_buckets": "*"}, "must list buckets"),
    ],
)
def test_nothing_about_the_store_is_assumed(given, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings(**given)
