from collections.abc import Callable
from functools import partial
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select, text

from crowdwise.db.database import Database

_MIGRATION_LOCK = 0x63726F7764


class MigrationError(Exception):
    pass


def alembic_config(db: Connection) -> Config:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", "crowdwise_migrations:.")
    return config


def upgrade(database: Database) -> None:
    """Brings the schema up to date in one transaction. Processes may race to call this."""
    with database.engine.connect() as db:
        try:
            if database.is_sqlite:
                _upgrade_sqlite(database, db)
            else:
                db.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                _apply(db)
            db.commit()
        finally:
            # Its foreign keys may be off, so it must not return to the pool.
            db.invalidate()


def require_current(database: Database) -> None:
    with database.read() as db:
        head = ScriptDirectory.from_config(alembic_config(db)).get_current_head()
        current = MigrationContext.configure(db).get_current_revision()
        if current is None:
            raise MigrationError("it has none of crowdwise's tables")
        if current != head:
            raise MigrationError("it belongs to another release of crowdwise")


def _upgrade_sqlite(database: Database, db: Connection) -> None:
    # With foreign keys on, a batch migration's DROP TABLE would act on the child rows.
    db.exec_driver_sql("PRAGMA foreign_keys = OFF")
    db.exec_driver_sql("BEGIN IMMEDIATE")
    if _apply(db, partial(_back_up, database)) and (
        orphan := db.exec_driver_sql("PRAGMA foreign_key_check").first()
    ):
        raise MigrationError(f"the upgrade would orphan rows of {orphan[0]}; nothing was changed")


def _back_up(database: Database, revision: str) -> None:
    """The caller's lock keeps writers out, so the copy is of the very moment before the upgrade."""
    copy = Path(f"{database.engine.url.database}.before-upgrade-from-{revision}")
    unfinished = copy.with_name(f"{copy.name}.partial")
    unfinished.unlink(missing_ok=True)
    with database.read() as db:
        db.execute(text("VACUUM INTO :file"), {"file": str(unfinished)})
    unfinished.replace(copy)


def _apply(db: Connection, before: Callable[[str], None] = lambda _: None) -> bool:
    config = alembic_config(db)
    scripts = ScriptDirectory.from_config(config)
    current = MigrationContext.configure(db).get_current_revision()
    if current == scripts.get_current_head():
        return False
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise MigrationError("this database was written by a newer crowdwise; upgrade this one")
    if current:
        before(current)
    command.upgrade(config, "head")
    return True
