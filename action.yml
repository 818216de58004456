name: Credence check
description: Tells which of an agent's Markdown notes the repository contradicts.

inputs:
  files:
    description: Files of notes, one on each line. Without any, the usual files are found.
    default: ""
  sarif:
    description: Also write the findings to this file, as SARIF.
    default: ""

runs:
  using: composite
  steps:
    - id: find
      name: Look for Credence
      shell: bash
      run: |
        if ! command -v credence >/dev/null; then
          cd "$GITHUB_ACTION_PATH"
          sources=$(find . -type f -not -path './.git/*' -print0 | sort -z | xargs -0 shasum | shasum)
          echo "key=${sources%% *}" >>"$GITHUB_OUTPUT"
          echo "$RUNNER_TEMP/credence/bin" >>"$GITHUB_PATH"
        fi

    - id: restore
      if: steps.find.outputs.key != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/credence
        key: credence-${{ runner.os }}-${{ runner.arch }}-${{ steps.find.outputs.key }}

    - name: Build Credence
      if: steps.find.outputs.key != '' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        BUNDLE_ROCKSDB=1 scripts/cargo.sh install --locked --path crates/cli --root "$RUNNER_TEMP/credence"

    # It is saved here, since a job that has findings fails and would save nothing at its end.
    - if: steps.find.outputs.key != '' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/credence
        key: ${{ steps.restore.outputs.cache-primary-key }}

    - name: Check the notes
      shell: bash
      env:
        FILES: ${{ inputs.files }}
        SARIF: ${{ inputs.sarif }}
      run: |
        set --
        while IFS= read -r file; do
          [ -z "$file" ] || set -- "$@" "$file"
        done <<<"$FILES"
        if [ -n "$SARIF" ]; then
          credence check --format sarif -- "$@" >"$SARIF" || [ $? -eq 3 ]
        fi
        credence check --format github -- "$@"
