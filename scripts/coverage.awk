# Sums an lcov file's lines by folder. A name that ends in ** takes in its subfolders.
BEGIN { FS = ":" }

$1 == "SF" {
	sub(/^SF:(\.\/)*/, "")
	counted = $0 ~ /^[a-z].*\.c$/ && $0 !~ /^tests\//
	folder = top = $0
	sub(/[^\/]*$/, "", folder)
	sub(/\/.*/, "/", top)
	if (counted && folder != top)
		names[top "**"]
}

counted && ($1 == "LF" || $1 == "LH") {
	names[folder]
	names["**"]
	sum[folder, $1] += $2
	sum[top "**", $1] += $2
	sum["**", $1] += $2
}

END {
	for (name in names)
		printf "%-24s %5d of %5d lines  %5.1f%%\n", name, sum[name, "LH"], sum[name, "LF"], 100 * sum[name, "LH"] / sum[name, "LF"]
}
