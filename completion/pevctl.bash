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
		[counts]="--per-cpu --phase --event --cpu $span $stored"
		[top]="$filters --by --limit $stored --debuginfod"
		[profile]="$filters $stored --debuginfod"
		[functions]="--phase --limit $stored"
		[events]="--phase --event --cpu --limit $span $stored"
		[timeline]="$span $samples --limit $stored"
		[metrics]=""
		[record]="--directory --now --once --follow"
		[boots]="--directory --limit $span"
		[show]="$stored --debuginfod"
		[why]="$stored --until --limit --steps --shutdown"
		[trace]="--until $stored"
		[blame]="$stored --phase --limit"
		[diff]="$stored --limit $span $samples"
		[check]="--baseline --config $stored --log --budgets-only"
		[accept]="$stored"
		[report]="--baseline --config $span $samples $stored"
		["check-config"]=""
		[cmdline]="--config --flight"
		[help]=""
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
	--format,check,*) words="text json junit tap" ;;
	--format,profile,*) words="folded svg pprof perf json" ;;
	--format,record,* | --format,show,*) words="json json.gz tar" ;;
	--format,metrics,*) words="prometheus json" ;;
	--format,report,*) words=html ;;
	--format,trace,*) words=perfetto ;;
	--format,*) words="text json" ;;
	--event,*) words=$(_pevctl_events "$1") ;;
	-u,* | --unit,* | --until,why,* | --until,trace,*)
		words=$(systemctl list-units --plain --no-legend 2>/dev/null | cut -d' ' -f1)
		;;
	-[SU],* | --since,* | --until,*) words="yesterday today now" ;;
	--last,* | --cpu,* | -n,* | --limit,*) ;;
	-[obD],* | --output,* | --boot,* | --directory,* | --baseline,* | --config,*)
		compopt -o default
		;;
	*,,-*) words="--json --help --version" ;;
	*,,* | *,help,*) words=${!options[*]} ;;
	*,*,-*) words="${options[$command]} --output --format --json --help" ;;
	*,counts,* | *,events,*) words=$(_pevctl_events "$1") ;;
	*,show,* | *,why,* | *,trace,* | *,blame,* | *,diff,* | *,check,* | \
		*,accept,* | *,report,* | *,check-config,* | *,top,* | *,profile,* | \
		*,functions,* | *,timeline,*)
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
