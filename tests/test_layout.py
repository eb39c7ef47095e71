import re

from tests.support.real_data import REPOSITORY


def test_no_sql_is_outside_db():
    packages = ("cdmwatch", "deployments", "flows", "services", "cdmcore")
    sources = {path: path.read_text() for package in packages for path in (REPOSITORY / package).rglob("*.py")}
    sql = re.compile(r"exec_driver_sql|connection\.(execute|scalars?)\(|from sqlalchemy import .*\b(select|text)\b")
    assert sql.search((REPOSITORY / "db" / "events.py").read_text())
    assert [path for path, source in sources.items() if sql.search(source)] == []
