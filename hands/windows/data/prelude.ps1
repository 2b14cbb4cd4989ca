# Runs before each command of `shell`. The lines are joined, so each statement ends with a semicolon.

# A hidden console starts with the OEM code page, which would garble the output. A policy may forbid the change.
try { [Console]::OutputEncoding = $OutputEncoding = [Text.UTF8Encoding]::new() } catch {};

# PowerShell 7 colours its output even in a pipe.
if ($PSStyle) { $PSStyle.OutputRendering = 'PlainText'; $env:__SuppressAnsiEscapeSequences = 1 };

# PowerShell enters a folder only if it can see every one above, as an AppContainer cannot; it then starts
# elsewhere and says nothing. It looks no higher than a drive's root, so it is given a drive of its own.
if ($PWD.ProviderPath -ne [Environment]::CurrentDirectory) {
    try {
        & {
            $top = $here = [Environment]::CurrentDirectory;
            while ([IO.Directory]::Exists([IO.Path]::GetDirectoryName($top))) { $top = [IO.Path]::GetDirectoryName($top) };
            if ([IO.Path]::GetDirectoryName($top)) {
                $null = New-PSDrive -Name work -PSProvider FileSystem -Root $top -Scope Global -ErrorAction Stop;
                $here = 'work:\' + $here.Substring($top.Length).TrimStart('\');
            };
            Set-Location -LiteralPath $here -ErrorAction Stop;
        }
    } catch {
        'waldo: PowerShell cannot enter its folder, so nothing was run. ' + $_;
        exit 126;
    }
};
