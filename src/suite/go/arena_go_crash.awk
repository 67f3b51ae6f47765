# Reads the output of a test binary that died. Writes the name of the test that it died in to the
# file $CULPRIT, and prints a `-skip` pattern for that test and for those that had ended.

function pattern(name) {
    gsub(/[][\\.+*?(){}|^$]/, "\\\\&", name)
    gsub("/", "$/^", name)
    return "^" name "$"
}

!sub(/.*\026 */, "") { next }

/^=== (RUN|CONT|NAME) / && $3 != "" { culprit = $3; failed = "" }

/^--- (PASS|FAIL|SKIP): / {
    if (index($3, "/") == 0) ended[$3] = 1
    # A panic fails its test, and then each test around that one.
    if ($2 == "FAIL:" && index(failed, $3 "/") != 1) culprit = failed = $3
}

END {
    if (culprit == "") exit
    printf "%s", culprit > ENVIRON["CULPRIT"]
    split(culprit, levels, "/")
    for (name in ended) if (name != levels[1]) printf "%s|", pattern(name)
    print pattern(culprit)
}
