from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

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
                _upgrade_sqlite(db)
            else:
                db.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                _apply(db)
            db.commit()
        finally:
            # Its foreign keys may be off, so it must not return to the pool.
            db.invalidate()


def _upgrade_sqlite(db: Connection) -> None:
    # With foreign keys on, a batch migration's DROP TABLE would act on the child rows.
    db.exec_driver_sql("PRAGMA foreign_keys = OFF")
    db.exec_driver_sql("BEGIN IMMEDIATE")
    if _apply(db) and (orphan := db.exec_driver_sql("PRAGMA foreign_key_check").first()):
        raise MigrationError(f"the upgrade would orphan rows of {orphan[0]}; nothing was changed")


def _apply(db: Connection) -> bool:
    config = alembic_config(db)
    scripts = ScriptDirectory.from_config(config)
    current = MigrationContext.configure(db).get_current_revision()
    if current == scripts.get_current_head():
        return False
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise MigrationError("this database was written by a newer crowdwise; upgrade this one")
    command.upgrade(config, "head")
    return True
