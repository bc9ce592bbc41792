# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# Without the right to ask the daemon, there are none.
_pevctl_events() {
	timeout 2 "$1" counts --json 2>/dev/null | grep -o '"counts":{[^}]*' |
		grep -o '"[a-z0-9_]*":[0-9]' | cut -d'"' -f2
}

_pevctl() {
	local span="--since --until --last" samples="--event --unit --cpu" stored="--boot --directory"
	local filters="--phase $span $samples"
	local -A options=(
		[status]=""
		[counts]="--per-cpu --phase $span $stored"
		[top]="$filters --by --limit $stored --debuginfod"
		[profile]="$filters --format --output $stored --debuginfod"
		[functions]="--phase $stored"
		[events]="$span $stored"
		[timeline]="$span $samples --limit $stored"
		[metrics]="--output"
		[record]="--output --directory --now --once --follow"
		[boots]="--directory"
		[show]="--directory --output --debuginfod"
		[why]="--boot --directory --until --limit --steps --shutdown"
		[trace]="--until --output $stored"
		[blame]="--directory --phase --limit"
		[diff]="--directory --limit $span $samples"
		[check]="--baseline --config --directory --format --log --budgets-only"
		[accept]="--directory"
		[report]="--baseline --config --output $span $samples $stored"
		["check-config"]=""
		[cmdline]="--config --flight"
	)
	local cur=$2 prev=$3 command="" words="" word

	# bash splits --phase=boot into three words.
	[[ $prev != = ]] || prev=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $cur != = ]] || cur=
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $command || ! $word || ! ${options[$word]+set} ]] || command=$word
	done

	case $prev,$command,$cur in
	--phase,*) words="kernel initrd userspace boot runtime" ;;
	--by,*) words="symbol object task unit address" ;;
	--format,check,*) words="text junit tap" ;;
	--format,*) words="folded pprof perf svg" ;;
	--event,*) words=$(_pevctl_events "$1") ;;
	--unit,* | --until,why,* | --until,trace,*)
		words=$(systemctl list-units --plain --no-legend 2>/dev/null | cut -d' ' -f1)
		;;
	-[SU],* | --since,* | --until,*) words="yesterday today now" ;;
	--last,* | --cpu,* | --limit,*) ;;
	-[obD],* | --output,* | --boot,* | --directory,* | --baseline,* | --config,*)
		compopt -o default
		;;
	*,,-*) words="--json --help --version" ;;
	*,,*) words=${!options[*]} ;;
	*,*,-*) words="${options[$command]} --json --help" ;;
	*,counts,* | *,events,*) words=$(_pevctl_events "$1") ;;
	*,show,* | *,why,* | *,trace,* | *,blame,* | *,diff,* | *,check,* | \
		*,accept,* | *,report,* | *,check-config,*)
		compopt -o default
		;;
	esac

	# Not compgen -W, which would expand what is in a unit's name.
	COMPREPLY=()
	while read -r word; do
		[[ ! $word || $word != "$cur"* ]] || COMPREPLY+=("${word//\\/\\\\}")
	done <<<"${words// /$'\n'}"
}

complete -F _pevctl pevctl
