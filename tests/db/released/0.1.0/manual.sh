# The manual's quick commands. A comment gives an exit status other than 0.
cdmwatch notify --test
cdmwatch simulate --events 1 --seed 1 --out cdms
cdmwatch inspect cdms/
cdmwatch ingest cdms/
cdmwatch assess
cdmwatch events
cdmwatch show 1
cdmwatch alerts --level high --satellite 90001
cdmwatch events --all --csv
cdmwatch ack alert-1 --by "night shift" --note "Burn planned for 06:10" --manoeuvred
cdmwatch report
cdmwatch report --level high --satellite 90001 --out ours.html
cdmwatch report --event 1 --out event-1.html
cdmwatch replay cdms
cdmwatch quarantine
cdmwatch quarantine --retry  # 1
cdmwatch quarantine --dismiss-all
cdmwatch models
cdmwatch models rollback
cdmwatch status  # 1
