# A throwaway PostgreSQL server on loopback. Source this, then call start_postgres FOLDER.

as_server_user() {
    # PostgreSQL will not run as root.
    if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

start_postgres() {
    postgres_folder=$1
    postgres_bin=$(dirname "$(ls /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)")
    local port secret
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    secret=$(python3 -c 'import secrets; print(secrets.token_hex(8))')
    mkdir -p "$postgres_folder"
    # The slash checks that passwords are escaped in URLs.
    echo "$secret/x" >"$postgres_folder/password"
    [ "$(id -u)" != 0 ] || chown -R postgres "$postgres_folder"
    as_server_user "$postgres_bin/initdb" -D "$postgres_folder/data" -U shop -A scram-sha-256 -E UTF8 --locale=C \
        --pwfile "$postgres_folder/password" --no-sync >/dev/null
    as_server_user "$postgres_bin/pg_ctl" -D "$postgres_folder/data" -l "$postgres_folder/log" --silent --wait \
        -o "-h 127.0.0.1 -p $port -k $postgres_folder -F" start
    export CUBEMINE_TEST_POSTGRES="postgresql://shop:$secret%2Fx@127.0.0.1:$port/postgres"
}

stop_postgres() {
    [ -z "${postgres_bin:-}" ] || as_server_user "$postgres_bin/pg_ctl" -D "$postgres_folder/data" --silent stop || true
}
