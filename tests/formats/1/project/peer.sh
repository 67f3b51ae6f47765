# A scripted contestant: it answers with $2, and as a judge gives every entry $1.
if grep -q justification; then
  echo "{\"correctness\": $1, \"clarity\": 9, \"justification\": \"Scripted.\"}"
else
  echo "$2"
fi
