# In the holder: commit the workspace as it arrived. $1 is "--force" if ignored files belong to the base too.
# This repository lies where the agent cannot reach it; the agent gets a copy to do with as it likes.
set -eu
export GIT_DIR=/private/git GIT_WORK_TREE=/workspace
git init --quiet --initial-branch=main --template=
mkdir "$GIT_DIR/info"
# Bytes stay as they are, whatever the project's .gitattributes ask for.
echo '* -text -filter -ident -working-tree-encoding -export-ignore -export-subst !diff' >"$GIT_DIR/info/attributes"
printf '%s\n' /.omo/ __pycache__/ >"$GIT_DIR/info/exclude"
git -c core.compression=1 add --all $1
git -c user.name=Deputy -c user.email=deputy@localhost -c gc.auto=0 commit --quiet --allow-empty --message 'Before the task'
cp -R "$GIT_DIR" /workspace/.git
