# Point $PGHOST, $PGPORT, $PGUSER and $PGDATABASE at an empty database, as a superuser. Then:
#   psql -f shop.sql
#   perdure start migrate.yaml --id cents
#   perdure approve cents --actor alice --resume
# To see the rollback, first add an order that whole cents cannot hold:
#   psql -c 'INSERT INTO shop.orders (dollars) VALUES (0.125)'
# After a rollback, correct the cause and start a new run, which takes a new backup.
name: migrate-orders
description: Stores the amount of each order in cents.
requires: [psql, pg_dump]
files: [002-cents.sql]
env: [PGHOST, PGPORT, PGUSER, PGDATABASE]  # A resume that points at another database is refused.
lock: shop-database

steps:
  # Fails before anyone is asked, if the database is out of reach or has been migrated.
  - id: target
    action: shell.run
    with:
      idempotent: true
      script: |
        version=$(psql -XAtc 'SELECT max(version) FROM shop.migrations')
        [ "$version" = 1 ] || { echo "The schema is at version $version, and not 1." >&2; exit 1; }
        psql -XAtc "SELECT count(*) || ' orders in ' || current_database() FROM shop.orders"

  - id: gate
    approve:
      message: "Convert {{ target.stdout | trim }} to cents? The application is locked out meanwhile."
      from: [alice, bob, carol]
      not_starter: true
      expires: 30m

  - id: maintenance
    steps:
      # Nothing may write between the backup and the check, or a rollback would lose it.
      - id: lock_out
        action: shell.run
        timeout: 1m
        with:
          idempotent: true
          script: |
            psql -Xqc 'ALTER ROLE shop_app NOLOGIN'
            psql -XAtc "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = 'shop_app'"

      - id: before
        action: shell.run
        with:
          idempotent: true
          script: psql -XAtc "SELECT count(*) || ' orders, ' || trim_scale(coalesce(sum(dollars), 0) * 100) || ' cents' FROM shop.orders"

      - id: backup
        action: shell.run
        timeout: 30m
        with:
          idempotent: true
          script: |
            umask 077
            mkdir -p backups
            pg_dump --schema shop --file "backups/$PERDURE_RUN_ID.sql"
            echo "backups/$PERDURE_RUN_ID.sql"

      - id: change
        steps:
          - id: migrate
            action: shell.run
            on_unknown: fail  # If it is cut off, roll back, which is right whether or not it was committed.
            timeout: 30m
            with:
              env: {PGOPTIONS: -c lock_timeout=10s}
              script: psql -Xq -v ON_ERROR_STOP=1 --single-transaction -f "$PERDURE_BUNDLE/002-cents.sql"

          - id: check
            action: shell.run
            with:
              idempotent: true
              env: {BEFORE: "{{ before.stdout | trim }}"}
              script: |
                after=$(psql -XAtc "SELECT count(*) || ' orders, ' || coalesce(sum(cents), 0) || ' cents' FROM shop.orders")
                [ "$after" = "$BEFORE" ] || { echo "There were $BEFORE, and now there are $after." >&2; exit 1; }
                psql -Xqc 'UPDATE shop.migrations SET checked = true WHERE version = 2'
        catch:
          - steps:
              # One transaction, so a restore that fails drops nothing.
              - id: roll_back
                action: shell.run
                timeout: 30m
                with:
                  idempotent: true
                  env: {BACKUP: "{{ backup.stdout | trim }}"}
                  script: psql -Xq -v ON_ERROR_STOP=1 --single-transaction -c 'DROP SCHEMA shop CASCADE' -f "$BACKUP"
              - id: still_failed
                fail: {rethrow: true}

    finally:
      # Also runs after a cancel or a failed rollback, so it looks at what the application would find.
      - id: let_in
        action: shell.run
        with:
          idempotent: true
          script: |
            checked=$(psql -XAtc 'SELECT bool_and(checked) FROM shop.migrations')
            [ "$checked" = t ] || { echo "The migration is neither checked nor rolled back, so shop_app stays locked out." >&2; exit 1; }
            psql -Xqc 'ALTER ROLE shop_app LOGIN'

outputs:
  converted: "{{ maintenance.before.stdout | trim }}"
  backup: "{{ maintenance.backup.stdout | trim }}"
