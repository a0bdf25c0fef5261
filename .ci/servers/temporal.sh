# Starts Temporal's development server on loopback. Sourced by .ci/run.

temporal_bin="$TOOLS/temporal/bin/temporal"
if [ ! -x "$temporal_bin" ]; then
  micromamba create --quiet --yes --prefix "$TOOLS/temporal" \
    --override-channels --channel conda-forge temporalio-cli
fi

temporal_port="$("$VENV/bin/python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')"
"$temporal_bin" server start-dev --ip 127.0.0.1 --port "$temporal_port" --headless \
  >"$SCRATCH/temporal.log" 2>&1 &
stop_at_exit $!

temporal_tries=0
until "$temporal_bin" operator namespace describe --namespace default \
  --address "127.0.0.1:$temporal_port" >/dev/null 2>&1; do
  if ((++temporal_tries > 60)); then
    echo "Temporal did not start:" >&2
    tail -n 30 "$SCRATCH/temporal.log" >&2
    return 1
  fi
  sleep 1
done
export FSMGEN_TEST_TEMPORAL_ADDRESS="127.0.0.1:$temporal_port"
