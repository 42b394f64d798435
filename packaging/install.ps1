# Installs the `tiller` command for this user, and adds it to their PATH.
#   TILLER_RELEASE  the address under which a release's files are; a release's own copy knows it
#   TILLER_PREFIX   where to install (default: %LOCALAPPDATA%\Programs\tiller)
& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'
    $release = if ($env:TILLER_RELEASE) { $env:TILLER_RELEASE.TrimEnd('/') } else { '@RELEASE@' }
    if ($release.StartsWith('@')) { throw "Set TILLER_RELEASE to the address under which a release's files are." }
    $prefix = if ($env:TILLER_PREFIX) { $env:TILLER_PREFIX } else { Join-Path $env:LOCALAPPDATA 'Programs\tiller' }
    $machine = if ('ARM64' -in $env:PROCESSOR_ARCHITECTURE, $env:PROCESSOR_ARCHITEW6432) { 'arm64' } else { 'x64' }

    $archive = "tiller-windows-$machine.tar.gz"
    $work = (New-Item -ItemType Directory (Join-Path ([IO.Path]::GetTempPath()) ([guid]::NewGuid()))).FullName
    Push-Location $work
    try {
        foreach ($file in 'SHA256SUMS', $archive) {
            Invoke-WebRequest -UseBasicParsing "$release/$file" -OutFile (Join-Path $work $file)
        }
        $actual = (Get-FileHash $archive -Algorithm SHA256).Hash
        if (-not (Get-Content SHA256SUMS | Where-Object { $_ -match "^$actual [ *]$([regex]::Escape($archive))$" })) {
            throw "$archive does not match its checksum. Nothing was installed. Try again, or report it."
        }
        tar -xzf $archive
        if ($LASTEXITCODE) { throw "$archive cannot be unpacked. Nothing was installed." }

        $bin = (New-Item -ItemType Directory -Force (Join-Path $prefix 'bin')).FullName
        $command = Join-Path $bin 'tiller.exe'
        # A program that is running can be renamed, but not replaced.
        Remove-Item "$command.*.old" -ErrorAction SilentlyContinue
        if (Test-Path $command) { Move-Item $command "$command.$([guid]::NewGuid()).old" }
        Copy-Item tiller/tiller.exe $command
        Copy-Item tiller/completions/tiller.ps1 (Join-Path $prefix 'completions.ps1')
    } finally {
        Pop-Location
        Remove-Item -Recurse -Force $work
    }

    $path = [Environment]::GetEnvironmentVariable('Path', 'User')
    if ($bin -notin "$path".Split(';')) { [Environment]::SetEnvironmentVariable('Path', "$path;$bin".Trim(';'), 'User') }
    "Installed $command. Next, in a new terminal: tiller doctor"
}
