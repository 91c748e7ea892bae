#!/usr/bin/env bash
# Replaces the first steps of Moses's train-model.perl, for -f fr -e en. Usage: moses.sh ROOT_DIR
set -euo pipefail
examples=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PATH=$examples/../bin:$PATH
root=${1:?name the folder that Moses gets as -root-dir}

# Moses's f is our source.
text=(-s "$examples/corpus.fr" -t "$examples/corpus.en" -m "$root/vaealign.model")
vaealign train "${text[@]}" --preset fast

# The links and the lexical tables, for: train-model.perl -alignment grow-diag-final-and -first-step 5
vaealign align "${text[@]}" --moses "$root/model"

# Or, for -first-step 3, what GIZA++ would have written.
mkdir -p "$root/giza.en-fr" "$root/giza.fr-en"
vaealign align "${text[@]}" --format giza --direction forward -o "$root/giza.en-fr/en-fr.A3.final.gz"
vaealign align "${text[@]}" --format giza --direction reverse -o "$root/giza.fr-en/fr-en.A3.final.gz"
