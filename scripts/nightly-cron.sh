#!/bin/sh
# Reduces the new failures of last night's test run.  In a crontab:
#
#   30 1 * * *  /path/to/nightly-cron.sh /path/to/libgomp.sum /path/to/results
#
# Further words go to `reduce-nvptx batch`, such as --cc.  Cron mails what this prints: the summary if there
# is a new failure, the end of the log if something went wrong, and otherwise nothing.
set -u
usage='usage: nightly-cron.sh RUN.sum RESULTS [OPTION...]'
sum=${1:?$usage} results=${2:?$usage}
shift 2
# Cron's PATH is short.
PATH=$HOME/.local/bin:$PATH
tonight=$results/$(date +%F)
baseline=$results/baseline.sum
mkdir -p "$tonight" || exit 2

# The baseline is the last run that was dealt with in full.  The night keeps its own copy, for a rerun.
if [ -e "$baseline" ] && [ ! -e "$tonight/baseline.sum" ] && [ ! -e "$tonight/log" ]; then
  cp "$baseline" "$tonight/baseline.sum" || exit 2
fi
[ -e "$tonight/baseline.sum" ] && set -- --baseline "$tonight/baseline.sum" "$@"

reduce-nvptx batch "$sum" -o "$tonight" --time-limit 6h --case-time-limit 30m "$@" >/dev/null 2>>"$tonight/log"
status=$?

if [ $status -gt 1 ]; then
  tail -n 20 "$tonight/log"
  exit $status
fi
grep -q '"label"' "$tonight/summary.json" && cat "$tonight/summary.txt"
if ! grep -Eq '"status": "(waiting|untested)"' "$tonight/summary.json"; then
  cp "$sum" "$baseline.new" && mv "$baseline.new" "$baseline"
fi
exit $status
