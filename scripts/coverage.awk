# Sums an lcov file's lines by folder, for hands/ and proto/. A name that ends in ** takes in its subfolders.
BEGIN { FS = ":" }

$1 == "SF" {
	sub(/^SF:(\.\/)*/, "")
	counted = $0 ~ /^(hands|proto)\/.*\.c$/
	folder = $0
	sub(/[^\/]*$/, "", folder)
}

counted && ($1 == "LF" || $1 == "LH") {
	sum[folder, $1] += $2
	names[folder]
	if (folder ~ /^hands/) {
		sum["hands/**", $1] += $2
		names["hands/**"]
	}
}

END {
	for (name in names)
		printf "%-24s %5d of %5d lines  %5.1f%%\n", name, sum[name, "LH"], sum[name, "LF"], 100 * sum[name, "LH"] / sum[name, "LF"]
}
