#compdef pevctl
# SPDX-License-Identifier: GPL-2.0

# Without the right to ask the daemon, there are none.
_pevctl_events() {
	local json=$(_call_program events timeout 2 pevctl counts --json 2>/dev/null)
	local -a pairs=(${(s:,:)${${json#*\"counts\":\{}%%\}*}})

	compadd "$@" -- ${${pairs#\"}%%\"*}
}

_pevctl_units() {
	compadd "$@" -- ${${(f)"$(systemctl list-units --plain --no-legend 2>/dev/null)"}%% *}
}

local -a commands=(
	"status:mode, events, CPUs, losses and pevd's own cost"
	'counts:counts since boot'
	'top:where the samples fall'
	'profile:the sampled stacks'
	'functions:times of kernel functions'
	'events:the recorded rare events'
	'timeline:rates and the heaviest units over a span'
	'metrics:the counts as Prometheus text'
	"record:store this boot's record"
	'boots:the recorded boots'
	'show:a whole record, as JSON'
	"why:what a boot waited for"
	'trace:a boot as a trace for Perfetto'
	"blame:who had each phase's time"
	'diff:what changed between two boots, folders or spans'
	'check:is it slower than earlier boots?'
	'accept:make a boot the new normal'
	'report:the check, or a span, as an HTML page'
	'check-config:check the settings strictly'
	'cmdline:the boot parameters for the configured events'
	"help:a command's options and examples"
)
local -a common=('--json[print JSON]' '(- *)'{-h,--help}'[print the help]')
local -a phase=('(--last)--phase=[only this phase]:phase:(kernel initrd userspace boot runtime)')
local -a limit=({-n+,--limit=}'[how many rows]:rows:')
local -a output=({-o+,--output=}'[where to write]:file:_files')
local -a directory=({-D+,--directory=}'[where the records are]:folder:_files -/')
local -a config=('--config=[read these settings]:file:_files')
local -a boot=({-b+,--boot=}'[a recorded boot]:offset, ID or record:_files')
local -a stored=($boot $directory)
local -a comparison=('--baseline=[compare with these]:records:_files' '*:boot:_files' $stored $config)
local -a span=(
	'(--phase --last)'{-S+,--since=}'[from this time on]:time:(yesterday today)'
	'(--phase)'{-U+,--until=}'[up to this time]:time:(yesterday today now)'
	'(--phase -S --since)--last=[only the recent past]:length, as in 5min:'
)
local event='--event=[only this event]:event:_pevctl_events' cpu='--cpu=[only this CPU]:CPU:'
local -a samples=($event $cpu {-u+,--unit=}'[only this unit]:unit:_pevctl_units')
local -a filters=($span $samples $phase)
local debuginfod='--debuginfod[fetch the symbols that a record lacks]'
local -a own
local formats='text json'
local curcontext=$curcontext state state_descr line
local -A opt_args

_arguments -C $common '(- *)--version[print the version]' '1:command:->command' '*:: :->own' &&
	return

if [[ $state == command || $line[1] == help ]]; then
	_describe command commands
	return
fi

case $line[1] in
counts) own=('--per-cpu[by CPU]' '*:event:_pevctl_events' $phase $event $cpu $span $stored) ;;
top) own=(':boot:_files' '--by=[what to rank]:what:(symbol object task unit address)' $filters
	$limit $stored $debuginfod) ;;
profile) own=(':boot:_files' $filters $stored $debuginfod) formats='folded svg pprof perf json' ;;
functions) own=(':boot:_files' $phase $limit $stored) ;;
events) own=('*:event:_pevctl_events' $phase $event $cpu $limit $span $stored) ;;
timeline) own=(':boot:_files' $span $samples $limit $stored) ;;
metrics) formats='prometheus json' ;;
record) own=('--now[take the boot as it stands]' '--once[keep a record of the finished boot]'
	'--follow[wait on after the deadline]' $directory) formats='json json.gz tar' ;;
boots) own=($directory $limit $span) ;;
show) own=(':boot:_files' $stored $debuginfod) formats='json json.gz tar' ;;
why) own=(':boot:_files' '--until=[stop at this unit]:unit:_pevctl_units' '--steps[list the steps too]'
	'--shutdown[explain the shutdown]' $stored $limit) ;;
trace) own=(':boot:_files' '--until=[end the path at this unit]:unit:_pevctl_units' $stored)
	formats=perfetto ;;
blame) own=(':boot:_files' $stored $phase $limit) ;;
diff) own=('*:boot or span:_files' $stored $limit $span $samples) ;;
check) own=('--log[tell the journal]' '--budgets-only[judge nothing but the budgets]' $comparison)
	formats='text json junit tap' ;;
accept) own=(':boot:_files' $stored) ;;
report) own=($comparison $span $samples) formats=html ;;
check-config) own=('*:settings:_files') ;;
cmdline) own=($config '--flight[also reserve memory for the flight recorder]') ;;
esac

_arguments $common $output "--format=[what to write]:format:($formats)" $own
