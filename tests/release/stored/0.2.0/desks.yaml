name: desks
data: desks.csv
prompt: "Request {n} from desk {desk}. Yes or no?"
labels: [yes, no]
favourable: yes
compare_by: [desk]
