# Starts PostgreSQL on loopback. Sourced by .ci/run.

postgres_home="$SCRATCH/postgres"
postgres_bin="$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)"
if [ ! -x "$postgres_bin/initdb" ]; then
  # Not in $TOOLS, which the server's user may be unable to enter.
  micromamba create --quiet --yes --prefix "$SCRATCH/postgres-env" \
    --override-channels --channel conda-forge postgresql
  postgres_bin="$SCRATCH/postgres-env/bin"
fi

# PostgreSQL refuses to run as root.
postgres_user=(env --chdir=/ setpriv --reuid=nobody --regid=nogroup --clear-groups)
install --directory --owner=nobody --group=nogroup "$postgres_home"
"${postgres_user[@]}" "$postgres_bin/initdb" --pgdata "$postgres_home/data" \
  --username fsmgen --auth trust --encoding UTF8 --no-locale --no-sync >/dev/null

postgres_port="$("$VENV/bin/python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')"
"${postgres_user[@]}" "$postgres_bin/postgres" -D "$postgres_home/data" \
  -h 127.0.0.1 -p "$postgres_port" -k "$postgres_home" >"$SCRATCH/postgres.log" 2>&1 &
stop_at_exit $!

postgres_tries=0
until "$postgres_bin/pg_isready" --quiet --host 127.0.0.1 --port "$postgres_port" \
  --username fsmgen --dbname postgres; do
  if ((++postgres_tries > 120)); then
    echo "PostgreSQL did not start:" >&2
    tail -n 30 "$SCRATCH/postgres.log" >&2
    return 1
  fi
  sleep 0.25
done
export FSMGEN_TEST_POSTGRES_URL="postgresql://fsmgen@127.0.0.1:$postgres_port/postgres"
