import base64
import gzip
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdmcore.formats import mail
from cdmcore.formats.writing import to_kvn
from tests.support.records import read, read_whole, sample, to_csv, to_flat, to_mail, to_workbook, to_xml, zipped

OLD, NEW = sample(message_id="OLD", pc=1e-8), sample({"name": "DÉMO"}, message_id="NEW")
KVN = to_kvn(NEW)
FLAT = to_flat(NEW)
ATTACHED = ("new.kvn", "application/octet-stream", KVN.encode())
PDF = ("report.pdf", "application/pdf", b"%PDF-1.7\n\x01")


def paragraphs(text):
    """As Outlook writes them, with its source lines wrapped anywhere."""
    lines = (escape(line).replace(" =", "&nbsp;\n=") for line in text.splitlines())
    return "<style>p {margin: 0}</style>" + "".join(f"<p><span>{line}<o:p></o:p></span></p>\n" for line in lines)


def table(record):
    return (
        "<table>"
        + "".join(
            "<tr>" + "".join(f"<td><p>{cell}</p></td>" for cell in row) + "</tr>" for row in (record, record.values())
        )
        + "</table>"
    )


def attaching(*attachments, **options):
    return to_mail(attachments=attachments, **options).as_bytes()


MAILS = {
    "quoted-printable": attaching(body=KVN, encoding="quoted-printable"),
    "base64, crlf": attaching(body=KVN, encoding="base64").replace(b"\n", b"\r\n"),
    "text and html": attaching(body=KVN, html=paragraphs(KVN)),
    "html only": attaching(html=paragraphs(KVN)),
    "xml shown in html": attaching(html=escape(to_xml(NEW)).replace("\n", "<br>")),
    "a table in html": attaching(html=f"<p>Dear all,</p>{table(FLAT)}<p>Regards</p>"),
    "latin-1": b"Content-Type: text/plain; charset=iso-8859-1\n\n" + KVN.encode("latin-1"),
    "flowed": b"Content-Type: text/plain; format=flowed\n\n" + KVN.replace(" = ", " = \n").encode(),
    "a summary and decoration": attaching(
        ("logo.png", "image/png", b"\x89PNG"),
        ("smime.p7s", "application/pkcs7-signature", b"0\x82"),
        ("ATT00001.txt", "text/plain", b"Confidential"),
        PDF,
        ATTACHED,
        body="TCA = 2024-03-17T18:30:15\nMISS_DISTANCE = 100 [m]\n",
    ),
    "utf-16 text": attaching(("new.txt", "text/plain", KVN.encode("utf-16"))),
    "a zip called text": attaching(("new.zip", "text/plain", zipped({"a.gz": gzip.compress(KVN.encode())}))),
    "csv": attaching(("new.csv", "text/csv", to_csv([FLAT]).encode())),
    "xlsx": attaching(
        ("new.xlsx", "application/octet-stream", to_workbook({"CDMs": [list(FLAT), list(FLAT.values())]}))
    ),
    "a hidden name": attaching((".new", *ATTACHED[1:])),
    "in a zip": zipped({"a.eml": attaching(ATTACHED)}),
    "old line ends": attaching(ATTACHED).replace(b"\n", b"\r"),
    "a damaged header": attaching(ATTACHED).replace(b"Subject:", b"Subject"),
    "pasted source": attaching(body="See this:\n\n" + attaching(ATTACHED).decode()),
    "forwarded in base64": b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    + base64.encodebytes(attaching(ATTACHED)),
}


@pytest.mark.parametrize("content", MAILS.values(), ids=MAILS)
def test_a_mail_gives_its_cdm_once_and_no_refusal(content):
    assert read_whole(content) == [NEW]


def test_a_mailbox_gives_each_mail_and_names_its_parts():
    mails = (attaching(body=to_kvn(OLD)), attaching(ATTACHED))
    results = read(b"\n".join(b"From desk@example.org Fri Mar 14 06:20:00 2031\n" + each for each in mails))
    assert [(result.source, result.cdm) for result in results] == [
        ("file/mail 1/body", OLD),
        ("file/mail 2/new.kvn", NEW),
    ]


@pytest.mark.parametrize(
    ("attachment", "cause"),
    [
        (("new.kvn", "text/plain", KVN[:-40].encode()), "cut off"),
        (("new.7z", "application/x-7z-compressed", b"7z\xbc\xaf\x27\x1c"), "not a CDM"),
        (("new.msg", "application/vnd.ms-outlook", b"\xd0\xcf\x11\xe0"), "a mail as .eml"),
        (PDF, "not a CDM"),
    ],
)
def test_an_unreadable_attachment_is_refused_though_the_body_has_an_older_cdm(attachment, cause):
    old, refusal = read(attaching(attachment, body=to_kvn(OLD)))
    assert (old.cdm, refusal.source) == (OLD, f"file/{attachment[0]}")
    assert cause in refusal.cause


def test_an_attachment_is_never_missed_in_a_mail_saved_as_other_text():
    refusal, old = read(attaching(ATTACHED, body=to_kvn(OLD)).decode().encode("utf-16"))
    assert old.cdm == OLD
    assert "encoded attachment" in refusal.cause


def test_a_mail_cut_off_after_its_body_is_refused():
    whole = attaching(ATTACHED, body=to_kvn(OLD))
    old, refusal = read(whole[: whole.rindex(b"\n--", 0, whole.index(b"new.kvn"))] + b"\n")
    assert old.cdm == OLD
    assert "cut off" in refusal.cause


def forwarded(times):
    inner = to_mail(attachments=[ATTACHED])
    for _ in range(times):
        inner = to_mail(attachments=[inner])
    return inner.as_bytes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (attaching(), "holds no CDM"),
        (forwarded(15), "nested more than 30"),
        (b"Content-Type: text/plain" + b';"' * 5000 + b"\n\n", "over 5,000 characters"),
        (b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nx\n" * 10_001, "over 10,000 parts"),
    ],
    ids=["empty", "deep", "header", "parts"],
)
def test_a_mail_with_no_cdm_or_past_a_limit_is_refused(content, cause):
    (refusal,) = read(content)
    assert cause in refusal.cause


def test_a_mail_over_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(mail, "MAX_MAIL_BYTES", 1_000_000)
    assert "limit of 1 MB" in read(attaching(body="x\n" * 600_000))[0].cause


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([to_kvn, to_xml, lambda cdm: to_csv([to_flat(cdm)])]),
            st.sampled_from(["8bit", "base64", "quoted-printable"]),
            st.sampled_from(["", "> ", ">> "]),
            st.booleans(),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_every_cdm_in_a_chain_of_forwarded_mails_is_read(chain):
    cdms, attachments = [], []
    for write, encoding, quote, as_file in chain:
        cdms.insert(0, sample(message_id=str(len(cdms))))
        body = "Dear all,\n" + "".join(f"{quote}{line}\n" for line in write(cdms[0]).splitlines())
        outer = to_mail(body, attachments=attachments, encoding=encoding)
        attachments = [("a.eml", "application/octet-stream", outer.as_bytes()) if as_file else outer]
    assert read_whole(outer.as_bytes()) == cdms
