# Fails a pull request unless its adapter is shown to be no worse than its base.
# Copy this file to .github/workflows/ in the repository that holds the adapter.
name: Check the fine-tune

on:
  pull_request:
    paths: ["adapter/**"]
  # Every pull request can restore the results that a run on the default branch saved.
  push:
    branches: [main]
    paths: ["adapter/**"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  compare:
    # This runner has no GPU, and suits only a small model.
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install localbench
        env:
          # A repository variable, such as git+https://github.com/YOU/localbench@COMMIT
          SOURCE: ${{ vars.LOCALBENCH_SOURCE }}
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install "localbench[hf] @ ${SOURCE:?Set the variable LOCALBENCH_SOURCE}"
      - name: Restore the base's answers
        uses: actions/cache/restore@v5
        with:
          path: localbench-results
          key: localbench-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: localbench-
      - name: Compare the adapter with its base
        env:
          # Only a gated or private base needs it.
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: >-
          localbench compare ./adapter --suite fresh --judge none --until-decided
          --report report.html --format markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Save the answers, whatever the verdict
        if: always()
        uses: actions/cache/save@v5
        with:
          path: localbench-results
          key: localbench-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: localbench-report
          path: report.html
